"""Retain or adapt on real images. Training needs the extra `images`; tables and charts do not."""
