"""From the user's files to posed, undistorted photos."""
