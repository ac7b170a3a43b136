"""Making Panel import its widgets, panes, layouts and templates only when one is asked for.

The page uses a dozen of several hundred. Nothing is removed, so any of them still works.
"""

import ast

from adaptation_studio.site.tools import Files

_PACKAGES = ("panel", "panel.layout", "panel.pane", "panel.widgets")

_ON_DEMAND = """
import importlib as _importlib, sys as _sys, types as _types

class _OnDemand(_types.ModuleType):
    def __getattr__(self, name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home, attribute = _HOMES[name]
        module = _importlib.import_module(home, __name__)
        globals()[name] = value = getattr(module, attribute) if attribute else module
        return value

    def __setattr__(self, name, value):
        # Importing a module must not hide the function that is named after it.
        if _HOMES.get(name) != ("." + name, name) or not isinstance(value, _types.ModuleType):
            globals()[name] = value

_sys.modules[__name__].__class__ = _OnDemand
"""

# Panel chooses a pane for a bare object among the pane classes that have been imported.
_ALL_PANES = """
from .base import PaneBase

def _choose_among_all(cls, obj, *, _choose=PaneBase.get_pane_type.__func__, **options):
    for name in _HOMES:
        getattr(_sys.modules[__name__], name)
    return _choose(cls, obj, **options)

PaneBase.get_pane_type = classmethod(_choose_among_all)
"""


def lazy_panel(wheel: Files) -> Files:
    """The replacements for some of the wheel's `__init__.py` files."""
    paths = {package: f"{package.replace('.', '/')}/__init__.py" for package in _PACKAGES}
    sources = {path: on_demand(wheel[path].decode()) for path in paths.values()}
    sources[paths["panel.pane"]] += _ALL_PANES
    return {path: source.encode() for path, source in sources.items()}


def on_demand(source: str) -> str:
    """A package's source, with each relative import put off until its name is used."""
    homes, kept = {}, []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            home = "." * statement.level + (statement.module or "")
            for alias in statement.names:
                place = (home, alias.name) if statement.module else (home + alias.name, "")
                homes[alias.asname or alias.name] = place
            if statement.level == 1 and statement.module and "." not in statement.module:
                homes.setdefault(statement.module, (home, ""))
        else:
            kept.append(ast.unparse(statement))
    return "\n".join([f"_HOMES = {homes!r}", _ON_DEMAND, *kept, ""])
