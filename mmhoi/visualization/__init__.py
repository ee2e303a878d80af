from mmhoi.visualization.files import drawing_path, save_picture
from mmhoi.visualization.visualizer import HOIVisualizer

__all__ = ["HOIVisualizer", "drawing_path", "save_picture"]
