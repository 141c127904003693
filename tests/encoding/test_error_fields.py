"""The fields of the encoder's errors and warnings, which callers read instead of the message."""

import pickle

import pyarrow as pa
import pytest
from PIL import Image

import suffuse as sf
from suffuse._base.errors import InputError
from suffuse.encoding import Encoder, open_image


def test_unparsable_cells_are_counted_and_the_first_is_located():
    cells = [f"{n / 4}" for n in range(60)]
    cells[7], cells[9] = "lost", "lost"
    with pytest.warns(sf.SuffuseWarning) as caught:
        Encoder().fit(pa.table({"kg": cells}))
    (warning,) = (each.message for each in caught)
    assert (warning.code, warning.column, warning.row) == ("unparsable_cells", "kg", 7)
    assert (warning.details["count"], warning.details["cells"]) == (2, ["lost"])


def test_unreadable_images_are_counted(tmp_path):
    Image.new("L", (2, 2)).save(tmp_path / "a.png")
    with pytest.warns(sf.SuffuseWarning) as caught:
        Encoder(folder=tmp_path).fit(pa.table({"photo": ["a.png", "b.png", "c.png"]}))
    (warning,) = (each.message for each in caught)
    assert (warning.code, warning.column) == ("unreadable_images", "photo")
    assert warning.details["count"] == 2


@pytest.mark.parametrize(
    ("cells", "options", "fields"),
    [
        ([0.5, float("inf"), 2.5], {}, ("not_finite", "x", 1)),
        (["01/02/2024", "03/04/2024"], {}, ("ambiguous_dates", "x", None)),
        (["1,500", "2,250"], {}, ("ambiguous_decimal", "x", None)),
        ([0.5, 1.5], {"exclude": ["y"]}, ("unknown_column", "y", None)),
        ([0.5, 0.5], {}, ("no_features", None, None)),
    ],
)
def test_an_error_has_a_code_and_a_place(cells, options, fields):
    with pytest.raises(InputError) as caught:
        Encoder(**options).fit(pa.table({"x": cells}))
    assert (caught.value.code, caught.value.column, caught.value.row) == fields


def test_the_error_for_an_unreadable_image_survives_pickling(tmp_path):
    with pytest.raises(InputError) as caught:
        open_image(str(tmp_path / "absent.png"))
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.code, again.details["reason"]) == ("unreadable_image", "no such file")
    assert "absent.png" in str(again)
