"""The scene in which a small network adapts to sine waves."""

from adaptation_studio.views.adapt.scenes.waves.scene import Scene

__all__ = ["Scene"]
