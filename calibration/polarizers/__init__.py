"""The angles and efficiencies of the polarizers, from polarizing film."""
