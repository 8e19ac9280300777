"""What the product takes. Input past a limit is refused before any work starts."""

MIN_PHOTOS = 3
MAX_PHOTOS = 2_000
MAX_PICTURE_PIXELS = 300_000_000
MAX_VIDEO_FRAMES = 300  # chosen from a video of any length
WORKING_SIZE_PX = (128, 4_096)
OUTPUT_SIDE_PX = (16, 8_192)
FRAMES = (1, 100_000)
MAX_GIF_PIXELS = 400_000_000  # of all frames together, which its palette is chosen from
POINTS = (10_000, 50_000_000)
STROKE_SIZE = (0.5, 3)
MAX_BLENDED_STYLES = 8
MAX_FIELD_STYLES = 24
MAX_PREVIEWED_STYLES = 100

PICTURE_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".bmp"}
)
VIDEO_ENDINGS = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".3gp"})
