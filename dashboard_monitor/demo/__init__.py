"""An ordinary project on real flights, and the story of its nights."""
