from .description import Square as Square
from .description import stored_palette as stored_palette
from .histograms import look_histograms as look_histograms
from .hough import sobel as sobel
from .hough import strongest_lines as strongest_lines
from .sub_images import generation5 as generation5
from .sub_images import line_segments as line_segments
