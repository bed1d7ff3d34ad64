"""A simulated accelerator, whose work lands as late as the rules allow and whose memory is reused at once."""

import contextlib
import weakref

import numpy as np


class Stream:
    def __init__(self):
        self.queue, self.done = [], 0

    def run(self, until=None):
        while self.done < (len(self.queue) if until is None else until):
            self.done += 1
            self.queue[self.done - 1]()


class Tensor:
    def __init__(self, device, size):
        self.memory, self.users = device.allocate(size), []
        weakref.finalize(self, device.release, self.memory, self.users)


class LateDevice:
    def __init__(self, streams):
        self.compute, self.sides = Stream(), [Stream() for _ in range(streams)]
        self.current, self.free, self.owners = self.compute, [], {}

    def allocate(self, size):
        for index, (memory, owner, events) in enumerate(self.free):
            if len(memory) == size and owner is self.current and all(s.done >= until for s, until in events):
                return self.free.pop(index)[0]
        memory = np.zeros(size, np.uint8)
        self.owners[id(memory)] = self.current
        return memory

    def release(self, memory, users):
        self.free.append((memory, self.owners[id(memory)], [(stream, len(stream.queue)) for stream in users]))

    def launch(self, work):
        self.current.queue.append(work)

    def pinned(self, size):
        memory = np.zeros(size, np.uint8)
        return memory, memory

    @contextlib.contextmanager
    def side_stream(self, index):
        self.current = self.sides[index]
        yield
        self.current = self.compute

    def upload(self, pinned, size):
        tensor = Tensor(self, size)
        self.launch(lambda memory=tensor.memory: np.copyto(memory, pinned[:size]))
        return tensor

    def view(self, uploaded, offset, like):
        return uploaded

    def record_event(self):
        return self.current, len(self.current.queue)

    def wait_on_host(self, event):
        event[0].run(event[1])

    def wait_on_stream(self, event):
        self.launch(lambda: self.wait_on_host(event))

    def keep_for_stream(self, tensor):
        tensor.users.append(self.current)


GUARDS = ("wait_on_host", "wait_on_stream", "keep_for_stream")
