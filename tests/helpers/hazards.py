"""A simulated torch.cuda, whose work lands as late as the rules allow and whose memory is reused at once.

Its tensors are the CPU's. Each call on one is queued on the calling thread's stream, and runs only when something
waits for it. Queued work refers to memory and not to tensors, so a tensor can be freed first, as on a GPU.
"""

import contextlib
import threading
import weakref

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

LOCK = threading.RLock()
RELAXED = 2


class Stream:
    def __init__(self, device=None):
        self.queue, self.done = [], 0

    def run(self, until=None):
        with LOCK, torch._C.DisableTorchFunction():
            while self.done < (len(self.queue) if until is None else until):
                self.done += 1
                self.queue[self.done - 1]()

    def wait_event(self, event):
        stream, until = event.place
        self.queue.append(lambda: stream.run(until))


class Block:
    def __init__(self, size, stream):
        self.memory, self.stream = np.full(size, 0xA5, np.uint8), stream
        self.users, self.in_use, self.waits_for = [], True, []

    def release(self):
        self.waits_for = [(stream, len(stream.queue)) for stream in self.users]
        self.users, self.in_use = [], False

    def is_free(self):
        return not self.in_use and all(stream.done >= until for stream, until in self.waits_for)


class Thread(threading.local):
    device, stream, capture_mode = 0, None, 0


class Cuda:
    """What tok calls of torch.cuda, and of the driver."""

    def __init__(self, gpus):
        self.gpus, self.thread, self.blocks = gpus, Thread(), {}
        self.streams, self.uploaded_to, self.capturing = [Stream()], set(), False

    def is_available(self):
        return True

    def device_count(self):
        return self.gpus

    def current_device(self):
        return self.thread.device

    def set_device(self, device):
        self.thread.device = device.index

    @contextlib.contextmanager
    def device(self, device):
        before, self.thread.device = self.thread.device, device.index
        yield
        self.thread.device = before

    def Stream(self, device):
        self.streams.append(Stream())
        return self.streams[-1]

    def current_stream(self, device=None):
        return self.thread.stream or self.streams[0]

    @contextlib.contextmanager
    def stream(self, stream):
        before, self.thread.stream = self.thread.stream, stream
        on_its_own_thread = threading.current_thread() is not threading.main_thread()
        with Queueing(self) if on_its_own_thread else contextlib.nullcontext():
            yield
        self.thread.stream = before

    def Event(self, blocking):
        return Event(self)

    def synchronize(self):
        for stream in self.streams:
            stream.run()

    def cuThreadExchangeStreamCaptureMode(self, mode):
        mode[0], self.thread.capture_mode = self.thread.capture_mode, mode[0]

    def unsafe_call(self):
        if self.capturing and self.thread.capture_mode != RELAXED:
            raise RuntimeError("operation not permitted when stream is capturing")

    def allocate(self, like):
        size, stream = like.numel() * like.element_size(), self.current_stream()
        fitting = (b for b in self.blocks.values() if len(b.memory) == size and b.stream is stream)
        if (block := next((block for block in fitting if block.is_free()), None)) is None:
            block = Block(size, stream)
            self.blocks[block.memory.ctypes.data] = block
        block.in_use, handle = True, block.memory.view()
        weakref.finalize(handle, block.release)
        return torch.frombuffer(handle, dtype=like.dtype).reshape(like.shape).data

    def block_of(self, value):
        return self.blocks.get(value.untyped_storage().data_ptr()) if torch.is_tensor(value) else None

    def unowned(self, value):
        """The same memory, without keeping its block in use."""
        if (block := self.block_of(value)) is None:
            return value
        whole = torch.frombuffer(block.memory, dtype=value.dtype)
        return whole.as_strided(value.shape, value.stride(), value.storage_offset())


class Event:
    def __init__(self, cuda):
        self.cuda = cuda

    def record(self, stream):
        self.place = stream, len(stream.queue)

    def synchronize(self):
        self.cuda.unsafe_call()
        self.place[0].run(self.place[1])


def is_gpu(value):
    return isinstance(value, torch.device) and value.type == "cuda"


class Queueing(TorchFunctionMode):
    def __init__(self, cuda):
        super().__init__()
        self.cuda = cuda

    def __torch_function__(self, function, types, arguments=(), options=None):
        with LOCK:
            return self.call(function, function.__name__, arguments, dict(options or {}))

    def call(self, function, name, arguments, options):
        cuda = self.cuda
        if options.pop("pin_memory", False):
            cuda.unsafe_call()
        if name == "to" and is_gpu(arguments[1]):
            assert options == {"non_blocking": True}
            cuda.uploaded_to.add(arguments[1].index)
            return self.launch(torch.clone, arguments[:1], {})
        if is_gpu(options.get("device")):
            return self.launch(function, arguments, options | {"device": "cpu"})
        if not any(map(cuda.block_of, arguments)):
            return function(*arguments, **options)
        if name == "cpu":
            cuda.current_stream().run()
            return arguments[0].clone()
        assert name not in ("item", "tolist", "numpy", "__bool__", "__int__"), "this would wait for the GPU"
        if name.endswith("_") and not name.endswith("__"):
            unowned = list(map(cuda.unowned, arguments))
            cuda.current_stream().queue.append(lambda: function(*unowned, **options))
            return arguments[0]
        return self.launch(function, arguments, options)

    def launch(self, function, arguments, options):
        cuda = self.cuda
        like = function(*arguments, **options)  # on whatever memory holds now, for the result's shape
        if isinstance(like, torch.return_types.cummax):
            values = self.launch(lambda *given: function(*given).values, arguments, options)
            return torch.return_types.cummax((values, None))
        if not torch.is_tensor(like) or cuda.block_of(like):  # a view
            return like
        result = cuda.allocate(like)
        out, *unowned = map(cuda.unowned, (result, *arguments))
        cuda.current_stream().queue.append(lambda: out.data.copy_(function(*unowned, **options)))
        return result


@contextlib.contextmanager
def simulated_cuda(monkeypatch, gpus=1):
    cuda = Cuda(gpus)
    with monkeypatch.context() as patch, Queueing(cuda):
        patch.setattr(torch, "cuda", cuda)
        patch.setattr("tok.loader.devices.cuda._driver", lambda: cuda)
        patch.setattr(
            torch.Tensor, "record_stream", lambda tensor, stream: cuda.block_of(tensor).users.append(stream)
        )
        yield cuda
