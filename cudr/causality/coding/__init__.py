"""Labels that a person gives: a sheet to code, and the agreement between two codings."""
