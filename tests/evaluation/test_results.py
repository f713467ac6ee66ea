import csv
import json

import numpy as np
import pytest

from keras_noma_papr import evaluation

ONES = np.ones(2)
COMPARISON = evaluation.OperatingPoints(
    waveform=("=cmd()", "größer"),
    input_backoff_db=ONES,
    output_backoff_db=ONES,
    acpr_db=-ONES,
    peak_snr_db=np.array([np.inf, np.nan]),
    ber=1e-3,
    needs=("", "a"),
)


def rates():
    return evaluation.error_rates(lambda b, _: 0 * b, [1, 2], 50, num_bits=(2, 3), progress=False)


def test_json_is_strict_and_reads_back_whole(tmp_path):
    for result in (COMPARISON, rates().named("zeros")):
        result.save(tmp_path / "result.json")
        json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
        loaded = evaluation.load(tmp_path / "result.json")
        assert str(loaded) == str(result)
        for key, value in vars(result).items():
            assert type(getattr(loaded, key)) is type(value)
            np.testing.assert_array_equal(getattr(loaded, key), value)


def test_csv_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    COMPARISON.save(tmp_path / "table.CSV")
    with (tmp_path / "table.CSV").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["waveform"] for row in rows] == ["'=cmd()", "größer"]
    assert float(rows[0]["acpr_db"]) == -1


def test_table_has_a_column_for_each_user():
    result = rates()
    np.testing.assert_array_equal(result.table()["ber_1_high"], result.user_ber_interval[:, 1, 1])


def test_wrong_files(tmp_path):
    with pytest.raises(ValueError, match=r"\.json"):
        COMPARISON.save(tmp_path / "table.xlsx")
    path = tmp_path / "result.json"
    path.write_text("snr_db,ber")
    with pytest.raises(ValueError, match="JSON file of results"):
        evaluation.load(path)
    path.write_text(json.dumps(COMPARISON.to_dict() | {"format_version": 99}))
    with pytest.raises(ValueError, match="newer"):
        evaluation.load(path)
