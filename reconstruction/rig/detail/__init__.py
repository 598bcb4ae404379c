"""From the estimate at the working size to maps on the camera's own pixels."""
