"""Pictures of results and maps, as Pillow images."""
