"""Sentence embeddings from all-MiniLM-L6-v2, through ONNX Runtime."""

from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Padding, Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WIDTH = 384
BATCH_SIZE = 32


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """The mean of each text's token vectors, scaled to length 1."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
    tokenizer.padding = Padding()  # to the longest text of a batch
    encode = tokenizer.compile().encode_batch
    options = SessionOptions()
    options.intra_op_num_threads = 1
    network = InferenceSession(
        hf_hub_download(MODEL, "onnx/model.onnx", revision=REVISION), options
    )
    vectors = np.empty((len(texts), WIDTH), dtype=np.float32)
    by_length = np.argsort([len(text) for text in texts])
    for start in range(0, len(texts), BATCH_SIZE):
        rows = by_length[start : start + BATCH_SIZE]
        encoded = encode([texts[row] for row in rows])
        ids = np.array([text.ids for text in encoded], dtype=np.int64)
        mask = np.array([text.attention_mask for text in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        vectors[rows] = np.einsum("btw,bt->bw", network.run(None, inputs)[0], mask)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
