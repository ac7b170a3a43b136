import numpy as np
import pytest

from adaptation_core import Workspace


def pooled_line(x, y, folder, scale):
    """The line that `pooled` finds when the rows are dealt into three training tasks."""
    rows = [
        f"t{i % 3},{a!r},{b!r}" for i, (a, b) in enumerate(zip(x.tolist(), y.tolist(), strict=True))
    ]
    (folder / "rows.csv").write_text("\n".join(["task,x,y", *rows, "h,1,9", "h,2,7", "h,3,8"]))
    settings = {"initializations": "pooled", "held_out": "h", "scale": scale}
    start = next(Workspace().curves(settings, data=folder / "rows.csv").tables["starts"].rows())
    return start["slope"], start["intercept"]


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_pooled_gives_nists_certified_norris_line(public_data, tmp_path, scale):
    y, x = np.loadtxt(public_data / "nist-norris.csv", delimiter=",", skiprows=1).T
    certified = pytest.approx((1.00211681802045, -0.262323073774029), rel=1e-10)
    assert pooled_line(x, y, tmp_path, scale) == certified


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_pooled_keeps_a_tiny_slope_at_x_in_the_millions(tmp_path, scale):
    x = 3e6 + np.arange(30.0) * 64
    assert pooled_line(x, x / 2**23 + 0.25, tmp_path, scale) == pytest.approx(
        (2**-23, 0.25), rel=1e-10, abs=0
    )
