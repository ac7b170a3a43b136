"""The commands. They parse and print, and hold no arithmetic and no evidence rules."""
