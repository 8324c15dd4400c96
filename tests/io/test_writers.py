import re

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from loadprism import InputError
from loadprism.io.writers import safe_name, table_stream, write_csv


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_formulas_are_saved_as_text_and_numbers_as_numbers(tmp_path, dtype):
    names = pd.Series(["=1+1", "@x", " +1", "-a", "a=b", 'q",\n'], dtype=dtype)
    write_csv(pd.DataFrame({"site": names, "mw": -1.5}), tmp_path / "t.csv")
    saved = pd.read_csv(tmp_path / "t.csv")
    assert saved["site"].tolist() == ["'=1+1", "'@x", "' +1", "'-a", "a=b", 'q",\n']
    assert (saved["mw"] == -1.5).all()


@pytest.mark.parametrize(("name", "read"), [("t.CSV", pd.read_csv), ("t.parquet", pd.read_parquet)])
def test_a_stream_holds_its_parts_in_order(tmp_path, name, read):
    table = pd.DataFrame({"site": ["a", "b", "é"], "mw": [1.0, None, 3.0]})
    with table_stream(tmp_path / name) as append:
        append(table[:2])
        append(table[2:])
    pd.testing.assert_frame_equal(read(tmp_path / name), table)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="parquet"), table_stream(tmp_path / "t.ods"):
        pytest.fail("the work began")


@given(st.text(), st.text())
@example("../x", "..\\x")
@example("NUL", "nul")
def test_file_names_are_plain_and_distinct(one, other):
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{,50}", safe_name(one))
    assert (safe_name(one) == safe_name(other)) == (one == other)
