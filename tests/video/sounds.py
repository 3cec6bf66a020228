"""Videos with a sound track of given samples, which may start late, pause or change its kind."""

from fractions import Fraction

import av
import numpy as np

from tests.video.videos import scene


def tone(seconds, rate=16000, pitch=440):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)


def write_talkie(
    path, pieces, seconds, *, codec="aac", rate=16000, layout="mono", start=0, muted=0, tags=()
):
    """`pieces` maps a second to samples, (N,) or (channels, N). Pictures begin at `start`.

    `muted` silent tracks come before the one that sounds. `tags` are all their languages.
    """
    with av.open(str(path), "w") as container:
        video = container.add_stream("h264", 2, {"preset": "ultrafast"}, width=96, height=64)
        *silent, sound = (
            container.add_stream(codec, rate, layout=layout) for _ in range(muted + 1)
        )
        for track, tag in zip((*silent, sound), tags, strict=False):
            track.metadata["language"] = tag
        packets = []
        for number in range(2 * seconds):
            frame = av.VideoFrame.from_ndarray(scene(1, 1)[0])
            frame.pts, frame.time_base = 2 * start + number, Fraction(1, 2)
            packets += video.encode(frame)
        sound.codec_context.open()
        size = sound.codec_context.frame_size or 1024
        for second, samples in pieces.items():
            samples = np.atleast_2d(samples).astype(np.float32)
            samples = np.pad(samples, ((0, 0), (0, -samples.shape[1] % size)))
            for first in range(0, samples.shape[1], size):
                block = samples[:, first : first + size].copy()
                frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = round(second * rate) + first
                packets += sound.encode(frame)
                frame.planes[0].update(bytes(frame.planes[0].buffer_size))
                packets += (packet for track in silent for packet in track.encode(frame))
        packets += [*video.encode(), *sound.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def damage_sound(path, target, is_lost):
    """Copy a video, with noise in the place of each packet of sound at a second that `is_lost`."""
    with av.open(str(path)) as source, av.open(str(target), "w") as container:
        streams = [container.add_stream_from_template(stream) for stream in source.streams]
        for packet in source.demux():
            if packet.size:
                if packet.stream.type == "audio" and is_lost(packet.pts * packet.time_base):
                    packet.update(b"\x21" * packet.size)
                packet.stream = streams[packet.stream_index]
                container.mux(packet)
    return target
