"""A package cannot enter the site without its licence, and those of what is bundled in it."""

import pytest

from adaptation_studio.site.downloads import Pin
from adaptation_studio.site.licences import package_notices
from adaptation_studio.site.tools import BuildError

PIN = Pin("wheels", "bokeh", "1.0", "")
METADATA = {"bokeh-1.0.dist-info/METADATA": b"License-Expression: MIT"}
FILES = METADATA | {
    "bokeh-1.0.dist-info/licenses/LICENSE.txt": b"Its own terms",
    "bokeh/js/bokeh.js": b"""/* core/dom.js */ function _(
        /* @scope/one/index.js */ function _(
        /* ../node_modules/two.js/lib/a.js */ function _(""",
}


def test_each_bundled_library_gets_its_own_section():
    sections = package_notices(PIN, FILES, ">>> @scope/one\nFirst\n>>> two.js\nSecond")
    assert {title: text.split()[-1] for title, text in sections.items()} == {
        "bokeh 1.0": "terms",
        "@scope/one (in bokeh)": "First",
        "two.js (in bokeh)": "Second",
    }


@pytest.mark.parametrize(("files", "lacking"), [(FILES, "two.js"), (METADATA, "bokeh")])
def test_a_missing_licence_stops_the_build(files, lacking):
    with pytest.raises(BuildError, match=f"licence of {lacking} to static/licences/bokeh.txt"):
        package_notices(PIN, files, ">>> @scope/one\nFirst")
