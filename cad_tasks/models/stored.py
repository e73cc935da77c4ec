"""The base of everything in a model's file: frozen records of numbers that round-trip as JSON."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from cad_tasks.core.arrays import Floats, Indexes

_AS_LIST = PlainSerializer(np.ndarray.tolist)
StoredFloats = Annotated[Floats, PlainValidator(lambda v: np.array(v, np.float64)), _AS_LIST]
StoredIndexes = Annotated[Indexes, PlainValidator(lambda v: np.array(v, np.intp)), _AS_LIST]


class Stored(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_inf_nan="constants", defer_build=True
    )
