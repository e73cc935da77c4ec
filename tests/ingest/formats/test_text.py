import gzip

import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import lines, table
from tests.ingest.cohort_files import HEADER, LINES, load, load_lines, small_study

TEXT = "\n".join([HEADER, *LINES]) + "\n"


@pytest.fixture
def plain(tmp_path):
    return load_lines(tmp_path, [HEADER, *LINES])


def load_bytes(folder, content, **options):
    path = folder / "[a] file.dat"
    path.write_bytes(content)
    return load(path, **options)


def test_a_plain_file_gives_its_values(plain):
    columns = ("row_number", "patient_id", "age_years", "sex", "smoker", "cholesterol_mg_dl")
    assert plain.rows.select(*columns, "outcome").rows() == [
        (2, "A1", 61, "male", True, 240.5, True),
        (3, "A2", 47, "female", False, None, False),
        (4, "A3", 55, "female", True, 199, False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(",", "\t"),
        TEXT.replace(",", "|"),
        TEXT.replace(",", " "),
        TEXT.replace(",,", ",NA,").replace(",", "   ").replace("\nA", "\n  A"),
        TEXT.replace(",", ";").replace(".", ","),
        "sep=;\n" + TEXT.replace(",", ";"),
        "\n".join('"' + line.replace(",", '", "') + '"' for line in [HEADER, *LINES]),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\n"),
        TEXT.rstrip(),
        TEXT + "\x1a",
        TEXT + "\x00" * 50,
        TEXT.replace("\n", ",first\x0bsecond\x1b\n"),
        "1,2,3,4,5,6\n" + TEXT,
        TEXT.replace(HEADER, HEADER.replace("chol", "chol (mg/dL)") + "\n,years,,,mg/dL,"),
        TEXT.replace("\n", ",\n"),
        TEXT.replace("\n", ",\n", 1),
        TEXT.replace("\n", ",\n").replace(",\n", "\n", 1),
        TEXT + ",,,,,\n,,\n   \n\n",
        "Clinic export; male and female\nRows,3\n\n" + TEXT,
        TEXT.replace(HEADER, "patient_id,Patient,,Risk factors,,outcome\n,age,sex,smoker,chol,"),
        f"```csv\n{TEXT}```\n",
        "," + TEXT.replace("\nA", "\n,A"),
        # As sqlcmd, Management Studio, psql, mysql and SQL*Plus print a result.
        TEXT.replace("\n", "\n---,---,---,-,--,---\n", 1) + "\n(3 rows affected)\n",
        TEXT + "\n(3 row(s) affected),,,,,\n\nCompletion time: 2024-03-04T09:05:00.1+01:00\n",
        TEXT.replace(",", " | ").replace("\n", "\n----+---+---\n", 1) + "(3 rows)\n",
        "+--+--+\n"
        + "".join(f"| {line.replace(',', ' | ')} |\n+--+--+\n" for line in [HEADER, *LINES])
        + "3 rows in set (0.00 sec)\n",
        TEXT.replace(",,", ",NA,").replace("\n", "\n--,--,--,-,-,-\n", 1).replace(",", "  ")
        + "\n3 rows selected.\n",
    ],
)
def test_dialects_give_the_same_patients(tmp_path, plain, text):
    loaded = load_bytes(tmp_path, text.encode())
    assert loaded.patients == plain.patients
    assert loaded.problems.is_empty()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Müller", "O’Neil", "Åsa–2", "ß"])
def test_a_short_file_is_decoded_rightly(tmp_path, encoding, name):
    content = f"{HEADER}\n{name},61,M,yes,240,1".encode(encoding)
    assert load_bytes(tmp_path, content)["patient_id"] == [name]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp1250", word) for word in ("Łódź", "Plzeň", "Győr", "ciśnienie")),
        *(("cp1251", word) for word in ("Москва", "ИВАНОВА", "возраст")),
        *(("cp1252", word) for word in ("São João", "Liège", "años", "größe", "køn")),
        ("cp1252", "eGFR (mL/min/1.73 m²) from creatinine (µmol/L)"),
        *((encoding, "Ивановская больница") for encoding in ("utf-16", "utf-16-le", "utf-8")),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 300])
def test_the_encoding_is_told_by_one_word_among_the_numbers(tmp_path, encoding, word, n_rows):
    rows = [f"A{n},{30 + n % 60},{'MF'[n % 2]},yes,{150 + n},1" for n in range(n_rows)]
    as_header = "\r\n".join([f"{HEADER},{word}", *(f"{row},7" for row in rows), ""])
    assert load_bytes(tmp_path, as_header.encode(encoding)).extra_columns == [word]
    as_cell = "\r\n".join([f"{HEADER},notes", *(f"{row},{word}" for row in rows), ""])
    assert set(load_bytes(tmp_path, as_cell.encode(encoding)).cells["cell_6"]) == {word}


@pytest.mark.parametrize("prefix", ["É-", "Å", "Réf-", "N°"])
def test_accented_ids_in_a_windows_file_keep_their_letters(tmp_path, prefix):
    ids = [f"{prefix}{number}" for number in range(200)]
    text = "\n".join([HEADER, *(f"{each},61,M,yes,240,1" for each in ids)])
    assert load_bytes(tmp_path, text.encode("cp1252"))["patient_id"] == ids


def test_cells_padded_with_nul_do_not_pass_for_utf_16(tmp_path):
    rows = (f"Zoë{number},61,M,yes,240,1,well\x00\x00\x00\x00" for number in range(20))
    text = "\n".join([f"{HEADER},notes", *rows, ""])
    assert load_bytes(tmp_path, text.encode("cp1252"))["patient_id"][0] == "Zoë0"


@pytest.mark.parametrize("end", [b"\x1a", bytes(50)])
def test_padding_at_the_end_does_not_hide_the_encoding(tmp_path, end):
    content = f"{HEADER}\nZoë,61,M,yes,240,1\n".encode("cp1252")
    assert load_bytes(tmp_path, content + end)["patient_id"] == ["Zoë"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_file_is_decoded_rightly(tmp_path, encoding):
    text = "\n".join([HEADER, *LINES * 6_000, "Zoë,61,M,yes,240,1"])
    assert load_bytes(tmp_path, gzip.compress(text.encode(encoding)))["patient_id"][-1] == "Zoë"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_sample_that_ends_inside_a_letter_is_no_matter(tmp_path, encoding, shift):
    name = "𠮷野" * 50
    text = "\n".join([" " * shift + HEADER, *[f"{name},61,M,yes,240,1"] * 400])
    assert set(load_bytes(tmp_path, text.encode(encoding))["patient_id"]) == {name}


def test_row_numbers_are_a_spreadsheets(tmp_path):
    text = [
        '"A title\nof two lines"',
        "",
        HEADER + ",notes",
        LINES[0] + ',"first, with a comma\nsecond"',
        "",
        "A2,47",
        LINES[2] + ",5'11\" tall",
    ]
    loaded = load_lines(tmp_path, text)
    assert loaded["row_number"] == [4, 7]
    assert loaded.broken == [(6, None, None)]


def test_ragged_lines_are_quarantined_and_kept(tmp_path):
    loaded = load_lines(tmp_path, [HEADER, "B1,61,M,yes,240,5,1", *LINES, "B2,61,M,yes,24"])
    assert loaded.problems.select("row_number", "patient_id", "message").rows() == [
        (2, "B1", lines.TOO_MANY),
        (6, "B2", lines.TOO_FEW),
    ]
    assert loaded.cells["cell_5"][0] == "5,1"


def test_a_shifted_line_is_not_excused_by_a_blank_last_cell(tmp_path):
    text = ["age,sex,smoker,chol,notes", "61,M,no,240,", "61,M,no,240,5,", "61,M,no,240,"]
    assert load_lines(tmp_path, text, role="scoring").broken == [(3, None, None)]


def test_a_value_after_the_trailing_separator_is_a_shift(tmp_path):
    text = [HEADER, "B1,61,M,yes,240,0,1", *[line + "," for line in LINES * 4]]
    assert load_lines(tmp_path, text).broken == [(2, None, None)]


def test_a_file_cut_inside_quotes_loses_only_its_last_line(tmp_path):
    loaded = load_bytes(tmp_path, (TEXT + 'A4,61,M,yes,240,"1').encode())
    assert loaded.problems.select("row_number", "message").rows() == [(5, lines.CUT_OFF)]


@pytest.mark.parametrize("last_note", ["fine", 'fine"'])
def test_a_stray_quote_does_not_swallow_patients(tmp_path, last_note):
    notes = ["fine", '"unclosed', last_note]
    text = [HEADER + ",notes", *(f"{line},{note}" for line, note in zip(LINES, notes, strict=True))]
    with pytest.raises(RefusalError, match="Row 3 opens a quotation mark"):
        load_lines(tmp_path, text)


def test_a_batch_may_end_inside_a_quoted_cell(tmp_path, monkeypatch):
    text = [HEADER + ",notes", *[line + ',"a\n\nb ""c""\nd"' for line in LINES * 3]]
    whole = load_lines(tmp_path, text)
    monkeypatch.setattr(lines, "_PIECE_LENGTH", 8)
    monkeypatch.setattr(lines, "_FIRST_BATCH_ROWS", 1)
    monkeypatch.setattr(table, "BATCH_ROWS", 1)
    assert load_lines(tmp_path, text).cells.equals(whole.cells)
    assert whole["row_number"] == list(range(2, 11))


class TestHeaders:
    def test_a_row_of_units_is_part_of_the_header(self, tmp_path):
        loaded = load_lines(tmp_path, [HEADER, ",years,,,(mmol/L),", "A1,61,M,yes,5,1"])
        assert loaded.rows.select("row_number", "cholesterol_mg_dl").rows() == [(3, 193.35)]

    @pytest.mark.parametrize("word", ["Day", "IN", "KG"])
    def test_a_patient_with_a_word_like_a_unit_is_no_row_of_units(self, tmp_path, word):
        text = ["patient_id,outcome,clinic", f"A1,yes,{word}", "A2,no,North"]
        assert load_lines(tmp_path, text, role="outcomes")["patient_id"] == ["A1", "A2"]

    @pytest.mark.parametrize("second", ["ldl,outcome,chol", "ldl,outcome,hdl"])
    def test_a_second_header_with_a_stranger_in_a_columns_place_is_refused(self, tmp_path, second):
        rows = [f"{line},130" for line in LINES]
        text = [f"{HEADER},ldl", *rows, f"patient_id,age,sex,smoker,{second}", *rows]
        with pytest.raises(RefusalError, match="Row 5 is a second header"):
            load_lines(tmp_path, text)

    def test_a_first_line_that_is_a_patient_is_not_quoted(self, tmp_path):
        with pytest.raises(RefusalError, match="No header row") as refusal:
            load_lines(tmp_path, ["Marker,61,male,smoker,240,1", *LINES])
        assert "Marker" not in str(refusal.value)

    def test_patients_above_the_header_do_not_vanish(self, tmp_path):
        with pytest.raises(RefusalError, match="header is in row 3"):
            load_lines(tmp_path, [*LINES[:2], HEADER, LINES[2]])

    def test_a_repeated_header_is_quarantined(self, tmp_path):
        loaded = load_lines(tmp_path, [HEADER, *LINES, HEADER, *LINES])
        assert loaded["row_number"] == [2, 3, 4, 6, 7, 8]

    def test_a_second_header_in_another_order_is_refused(self, tmp_path):
        swapped = "patient_id,age,sex,outcome,chol,smoker"
        with pytest.raises(RefusalError, match="Row 5 is a second header"):
            load_lines(tmp_path, [HEADER, *LINES, swapped, *LINES])


class TestHeaderless:
    STUDY = small_study(headerless=HEADER.split(","))

    def test_columns_are_taken_in_the_declared_order(self, tmp_path, plain):
        loaded = load_lines(tmp_path, ["Clinic export", "", *LINES], self.STUDY)
        assert loaded.patients == plain.patients
        assert loaded["row_number"] == [3, 4, 5]

    def test_one_patient_to_score_needs_no_outcome(self, tmp_path):
        assert load_lines(tmp_path, ["A1,61,M,yes,240"], self.STUDY, "scoring")["age_years"] == [61]

    def test_a_header_that_is_not_understood_is_not_read_by_position(self, tmp_path):
        with pytest.raises(RefusalError, match="No header row"):
            load_lines(tmp_path, ["nr,alter,geschlecht,krank,fett,raucher", *LINES], self.STUDY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b"<html><table><tr><td>age</td><td>sex</td></tr></table></html>", "a web page or XML"),
        (HEADER.encode(), "a header and no rows"),
        (gzip.compress(TEXT.encode())[:-9], "damaged or cut short"),
        (bytes(range(256)) * 20, "not a table"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "has a password"),
        (("é" + TEXT * 3_000).encode() + "é".encode("cp1252") + b"\n", "not a table"),
        (TEXT.encode() + b"A4," + b"x" * 40_000 + b",M,no,1,1\n", "Row 5 has a cell of more"),
        (TEXT.encode() + b"x" * 200_000 + b"\n", "Row 5 has a cell of more"),
        (TEXT.encode() + b"x," * 700_000, "a line of more than"),
        ((HEADER + ",x" * 2_000).encode(), "more than 2,000 columns"),
        (gzip.compress(TEXT.encode() + b"\n" * 51_000_000, 6), "unpacks to over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    with pytest.raises(RefusalError, match=cause):
        load_bytes(tmp_path, content)
