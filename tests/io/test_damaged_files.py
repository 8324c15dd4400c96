"""Files that random damage showed to end in a traceback."""

import pytest

import loadprism

POWER = "period_start,power_mw\n2024-10-26T22:00Z,1\n2024-10-26T22:30Z,2\n"


@pytest.mark.parametrize(
    ("power", "weather", "cause"),
    [
        (f"Date,Hour,MW\n10/27/2024,1,1\n10/27/{'9' * 30},2,1\n10/27/2024,3,2\n", "", "row 3"),
        ("Year,Month,Day,Hour,MW\n31,10,26,22,1\n31,10,26,23,2\n", "", "beyond the limits"),
        (
            POWER,
            "latitude,longitude,utc_offset_seconds\n51.2,-1.8,360000\n\n"
            "time,temperature_2m (°C)\n2024-10-26T22:00,3\n2024-10-26T23:00,4\n",
            "UTC offset",
        ),
    ],
)
def test_the_cause_is_named(tmp_path, power, weather, cause):
    for name, text in (("p.csv", power), ("w.csv", weather)):
        (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(loadprism.InputError, match=cause):
        loadprism.check(
            tmp_path / "p.csv", weather=tmp_path / "w.csv" if weather else None, timezone="UTC"
        )
