"""Columns and settings in any form that users hold them, checked and made plain."""
