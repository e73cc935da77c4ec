import zipfile

import pytest

from cad_tasks.replicate.cohorts import ALIZADEH, FRAMINGHAM, HEART, UCI
from cad_tasks.replicate.downloads import AbsentError, read_source


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (FRAMINGHAM, "archive (1)/Framingham_heart_disease.csv"),
        (ALIZADEH, "z+alizadeh+sani/Z-Alizadeh sani dataset.xlsx"),
        (HEART, "heart (2).csv"),
    ],
)
def test_a_cohort_is_found_under_its_usual_download_names(source, name, download, tmp_path):
    download(source.study, tmp_path / name, 40)
    assert read_source(source, tmp_path).height == 40


def test_a_cohort_is_found_in_the_zip_file_that_it_came_in(download, tmp_path):
    loose = download("heart", tmp_path / "loose.csv", 40)
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.write(loose, "data/heart.csv")
    assert read_source(HEART, tmp_path).height == 40
    assert {path.name for path in tmp_path.iterdir()} == {"loose.csv", "archive.zip"}


def test_a_damaged_zip_file_does_not_stop_the_search(download, tmp_path):
    loose = download("heart", tmp_path / "loose.csv", 40)
    for name in ("a.zip", "archive.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(loose, "heart.csv")
    damaged = tmp_path / "a.zip"
    damaged.write_bytes(damaged.read_bytes().replace(b"female", b"fem\0le"))
    assert read_source(HEART, tmp_path).height == 40


def test_another_data_set_of_the_same_name_is_passed_over(download, tmp_path):
    download("framingham", tmp_path / "heart.csv", 30)
    with pytest.raises(AbsentError, match=r"kaggle\.com.*heart\.csv was passed over"):
        read_source(HEART, tmp_path)

    download("heart", tmp_path / "newer" / "heart.csv", 40)
    assert read_source(HEART, tmp_path).height == 40


def test_a_source_of_four_files_needs_all_four(download, tmp_path):
    download("uci", tmp_path / "processed.cleveland.data", 40)
    with pytest.raises(AbsentError, match=r"archive\.ics\.uci\.edu/dataset/45"):
        read_source(UCI, tmp_path)


def test_a_patient_given_twice_counts_once(download, tmp_path):
    path = download("heart", tmp_path / "heart.csv", 40)
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *rows, *rows]) + "\n")
    assert read_source(HEART, tmp_path).height == 40
