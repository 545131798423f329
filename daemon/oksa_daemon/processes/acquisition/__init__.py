"""One process for each camera: cuts its rows into faces and puts them in the ring."""
