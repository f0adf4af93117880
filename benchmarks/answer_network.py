"""The candidate answers of an extractive question-answering network, with their features."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

MODEL = "distilbert/distilbert-base-cased-distilled-squad"
REVISION = "564e9b582944a57a3e586bbb98fd6f0a4118db7f"
N_SPANS, LONGEST_SPAN, LONGEST_INPUT = 8, 30, 512


def candidates(questions: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    """For each question and its passage, the spans to choose from.

    The first is the empty span, for "unanswerable", and the network's best follow in order.
    """
    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    network = AutoModelForQuestionAnswering.from_pretrained(MODEL, revision=REVISION)
    quantize_dynamic(
        network.distilbert, {torch.nn.Linear: per_channel_dynamic_qconfig}, inplace=True
    )
    for question, passage in questions:
        pieces = tokenizer(
            question, passage, truncation="only_second", max_length=LONGEST_INPUT,
            return_offsets_mapping=True, return_token_type_ids=False, return_tensors="pt",
        )  # fmt: skip
        offsets = pieces.pop("offset_mapping")[0].numpy()
        with torch.inference_mode():
            result = network(**pieces, output_hidden_states=True)
        starts, ends = result.start_logits[0].numpy(), result.end_logits[0].numpy()
        inside = np.flatnonzero(np.equal(pieces.sequence_ids(), 1))
        first, last = (grid.ravel() for grid in np.meshgrid(inside, inside))
        is_span = (first <= last) & (last < first + LONGEST_SPAN)
        first, last = first[is_span], last[is_span]
        spans = {"": (0, 0)}
        for k in np.argsort(-starts[first] - ends[last]):
            text = passage[offsets[first[k], 0] : offsets[last[k], 1]]
            spans.setdefault(text, (first[k], last[k]))
            if len(spans) > N_SPANS:
                break
        first, last = np.transpose(list(spans.values()))
        states = result.hidden_states[-1][0].numpy()
        yield {
            "texts": list(spans),
            "logits": np.c_[starts[first], ends[last]],
            "lengths": last - first + 1,
            "states": ((states[first] + states[last]) / 2).astype(np.float16),
        }
