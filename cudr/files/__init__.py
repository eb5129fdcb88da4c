"""Users' files in, whole files out, and who owns what in a folder."""
