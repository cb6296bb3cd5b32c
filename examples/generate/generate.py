"""Continues a text with a language model. docs/language-models.md describes its signatures."""

import argparse

import numpy as np
import trestle
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a .tflite file")
parser.add_argument("tokenizer", help="the model's tokenizer.json")
parser.add_argument("prompt")
parser.add_argument("--length", type=int, default=256, help="in all; it must fit the model's cache")
parser.add_argument("--stop", default="<|im_end|>", help="the token that ends the text")
parser.add_argument("--temperature", type=float, default=0.0)
options = parser.parse_args()

tokenizer = Tokenizer.from_file(options.tokenizer)
tokens = tokenizer.encode(options.prompt).ids
if not 0 < len(tokens) < options.length:
    parser.error("the prompt must have some tokens, and fewer than --length")
chat = trestle.load(options.model).conversation()
prefill = chat.signatures["prefill"]
chunk = (prefill.inputs["tokens"].shape or [None])[0] or len(tokens)

# The prompt, less its last token, fills the cache. Later tokens overwrite the last chunk's padding.
for start in range(0, len(tokens) - 1, chunk):
    part = tokens[start : start + chunk]
    prefill(tokens=part + [0] * (chunk - len(part)), position=start)

random, stream = np.random.default_rng(), DecodeStream(skip_special_tokens=True)
token = tokens[-1]
for position in range(len(tokens) - 1, options.length - 1):
    logits = chat(tokens=[token], position=position)["logits"].ravel()
    if options.temperature:  # The Gumbel-max trick draws from the softmax.
        logits = logits + options.temperature * random.gumbel(size=logits.size)
    token = int(logits.argmax())
    if token == tokenizer.token_to_id(options.stop):
        break
    print(stream.step(tokenizer, token) or "", end="", flush=True)
print()
