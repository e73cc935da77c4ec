"""The work of a night, one module or subpackage per stage, callable without Prefect."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

# A wheel holds `flows`, `sql`, `expectations` and `reports` inside this package; a checkout holds
# them beside it. Extending the path gives `cad_tasks.flows` one name in both.
SHIPPED = _PACKAGE if (_PACKAGE / "flows").is_dir() else _PACKAGE.parent
if SHIPPED != _PACKAGE:
    __path__.append(str(SHIPPED))
