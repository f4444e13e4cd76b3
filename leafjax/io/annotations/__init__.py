"""The files of annotation tools, read into marks and written from points."""
