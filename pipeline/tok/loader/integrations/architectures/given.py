"""Learns what `model=` is: a model of `transformers` inside any wrappers, or a config alone.

A class counts as one of `transformers` only if it is defined there. Its name and its `model_type` prove nothing,
because remote code often reuses both.
"""

import functools
import inspect
import sys
from typing import Any

from tok.base.errors import require
from tok.loader.integrations.architectures.table import ModelFinding

STOCK_CODE = "transformers.models."
REMOTE_CODE = "transformers_modules."  # where `trust_remote_code=True` puts what it imports
TESTED_CODE = ("transformers.", "torch.", "peft.")


def config_of(model: Any) -> Any:
    if model is None:
        return None
    require(not isinstance(model, type), "model cannot be a class", "Give a model that you have made of it.")
    parts = _parts_of(model)
    config = parts[0].config if parts else model
    require(
        hasattr(config, "get_text_config"),
        f"model cannot be a {type(model).__name__}",
        "Give a model or a config of `transformers`. For another model, set the task's options and keys yourself.",
    )
    return config


def device_of(model: Any) -> Any:
    """Return the model's device, since `model(**batch)` needs tensors there. For a config, it is the CPU."""
    if model is None:
        return None
    parts = _parts_of(model)
    return "cpu" if not parts or parts[0].device.type == "meta" else parts[0].device


def has_head(model: Any, ending: str) -> bool:
    """Return whether the model's class of `transformers` has a name with that ending. A config has no head."""
    kinds = (_stock_class(type(part)) for part in _parts_of(model))
    return next((kind.__name__.endswith(ending) for kind in kinds if kind), False)


def _parts_of(model: Any) -> list[Any]:
    """Return the models of `transformers` inside DDP, torch.compile or PEFT, outermost first. A config has none."""
    transformers = sys.modules.get("transformers")
    if transformers is None or not hasattr(model, "modules"):
        return []
    return [module for module in model.modules() if isinstance(module, transformers.PreTrainedModel)]


def _stock_class(kind: type) -> type | None:
    """Return the class of `transformers` that this one is or derives from, as FSDP2's and a user's classes do."""
    stock = (base for base in kind.__mro__ if base.__module__.startswith(STOCK_CODE))
    return next((base for base in stock if not base.__name__.endswith("PreTrainedModel")), None)


def _is_remote(kind: type) -> bool:
    return any(base.__module__.startswith(REMOTE_CODE) for base in kind.__mro__)


def _defines_forward(module: Any) -> bool:
    """Return whether a module's class has its `forward` from a user's class."""
    owner = next(base for base in type(module).__mro__ if "forward" in vars(base))
    return not owner.__module__.startswith(TESTED_CODE)


def _has_untested_forward(module: Any) -> bool:
    """Return whether a module's `forward` is a user's, be it in its class or put in place later."""
    if type(module).__name__ == "OptimizedModule":  # torch.compile only hands the batch on
        return False
    written_in = getattr(inspect.unwrap(module.forward), "__module__", None) or ""
    return _defines_forward(module) or not written_in.startswith(TESTED_CODE)


class GivenModel:
    """What can be learned of a model, or of a config alone, without running it."""

    def __init__(self, given: Any) -> None:
        self.given, self.parts, self._whole_config = given, _parts_of(given), config_of(given)
        self.config = self._whole_config.get_text_config()
        self.kind = self.config.model_type
        self.attention = self.config._attn_implementation or ""  # a config alone may not say
        dtype = self.parts[0].dtype if self.parts else (self.config.dtype or self._whole_config.dtype)
        self.dtype = str(dtype or "float32").removeprefix("torch.")
        self.name = type(self.parts[0] if self.parts else given).__name__

    def is_remote(self) -> bool:
        """Return whether any of its code comes from a model's repository, or for a config alone whether it may."""
        if self.parts:
            return any(map(_is_remote, {type(module) for module in self.given.modules()}))
        # With an AutoConfig of its own, a repository that was trusted would have given a config of that class.
        remote = getattr(self._whole_config, "auto_map", None) or {}
        may_be = "AutoConfig" not in remote and any(name.startswith("AutoModel") for name in remote)
        return may_be or _is_remote(type(self._whole_config)) or _is_remote(type(self.config))

    def has_own_forward(self) -> bool:
        """Return whether the model or a part of it is a user's class that has a `forward` of its own."""
        return any(map(_defines_forward, self.parts))

    @functools.cached_property
    def untested_caller(self) -> Any:
        """The outermost module through whose untested `forward` a batch may pass, or None if there is none."""
        if not self.parts:
            return None
        holders = [module for module in self.given.modules() if self.parts[0] in module.modules()]
        wrappers = [module for module in holders if _has_untested_forward(module)]
        return next(iter(wrappers), self.parts[0] if any(map(_has_untested_forward, self.parts)) else None)

    def is_encoder(self) -> bool:
        masked = sys.modules["transformers"].MODEL_FOR_MASKED_LM_MAPPING
        return _stock_class(type(self.config)) in masked and not getattr(self.config, "is_decoder", False)

    def adapters(self) -> list[Any]:
        """Return the config of every adapter of PEFT, active or not, whether it wraps the model or was injected."""
        modules = self.given.modules() if self.parts else ()
        held = (vars(module).get("peft_config") or vars(module).get("_peft_config") for module in modules)
        return [config for configs in held if isinstance(configs, dict) for config in configs.values()]

    def finding(self, table: dict[str, ModelFinding], causal: bool) -> ModelFinding | None:
        """Return what the table says of it, or None if it is not there."""
        outer, inner = self._classes() if self.parts else self._classes_to_load(causal)
        if outer is None or self.is_remote():
            return None
        found = table.get(outer.__name__)
        if found is None or inner is None or inner.__module__ == outer.__module__:
            return found
        # A model such as Llava takes any language model, so the one that it holds must be known too.
        held = table.get(inner.__name__)
        if held is None or found.way == "separate":
            return None if held is None else found
        return held._replace(
            way=found.way if held.way == "positions" else held.way,
            flash=found.flash and held.flash,
            windows=found.windows and held.windows,
            needs_token_types=found.needs_token_types,
            shifts_labels=found.shifts_labels,
        )

    def encoder_decoder_class(self) -> type | None:
        """Return its class of `transformers`, or for a config the encoder-decoder that the Auto class would choose."""
        if self.is_remote():
            return None
        if self.parts:
            return self._classes()[0]
        mapping = sys.modules["transformers"].MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        kind = _stock_class(type(self._whole_config))
        return mapping.get(kind, None) if kind else None

    def _classes(self) -> tuple[type | None, type | None]:
        """Return the classes of `transformers` of the whole model, and of the part that reads the text."""
        known = [(part, kind) for part in self.parts if (kind := _stock_class(type(part)))]
        readers = [kind for part, kind in known if type(part.config) is type(self.config)]
        return known[0][1] if known else None, readers[0] if readers else None

    def _classes_to_load(self, causal: bool) -> tuple[type | None, type | None]:
        """Return those two classes as the Auto classes would choose them for the config."""
        auto = sys.modules["transformers"]
        whole, text = _stock_class(type(self._whole_config)), _stock_class(type(self.config))
        heads = [auto.MODEL_FOR_MASKED_LM_MAPPING]
        if causal:
            heads = [auto.MODEL_FOR_MULTIMODAL_LM_MAPPING, auto.MODEL_FOR_CAUSAL_LM_MAPPING]
        outer = (mapping.get(kind, None) for kind in (whole, text) if kind for mapping in heads)
        inner = auto.MODEL_MAPPING.get(text, None) if text and text is not whole else None
        return next(filter(None, outer), None), inner
