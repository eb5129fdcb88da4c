"""A report's figures as TensorBoard images.

The events are built from TensorBoard's own message classes. Its writer has no call for images, and
the one in `torch.utils.tensorboard` would add the import of torch to every `cudr analyze`.
"""

import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from cudr.report.page import Plot, Section
from cudr.report.pictures import picture


def log_plots(folder: Path, sections: Iterable[Section], step: int = 0) -> None:
    """Add each plot of the `sections` to the TensorBoard run in `folder`, tagged by its name."""
    plots = [block for section in sections for block in section.blocks if isinstance(block, Plot)]
    writer = EventFileWriter(str(folder))
    for plot in plots:
        png = picture(plot.figure, "png")
        width, height = plot.figure.canvas.get_width_height()
        image = Summary.Image(width=width, height=height, encoded_image_string=png)
        summary = Summary(value=[Summary.Value(tag=plot.name, image=image)])
        writer.add_event(Event(wall_time=time.time(), step=step, summary=summary))
    writer.close()
