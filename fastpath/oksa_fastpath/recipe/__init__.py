"""What training makes and a station stores: recipes, their maps and boundaries, and calibrations."""
