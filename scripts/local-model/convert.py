"""Convert a Granite, SmolLM3 or SmolLM2 checkpoint folder to a quantized GGUF file.

ollama's importer knows neither Granite nor SmolLM3, and llama.cpp's converter needs PyTorch, a large download.
"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  # Teaches NumPy the checkpoint's bfloat16.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Q4 = gguf.GGMLQuantizationType.Q4_0
Q8 = gguf.GGMLQuantizationType.Q8_0

# ollama drops control tokens from a reply, and its parser has to see this one.
VISIBLE_TOKENS = {"<|tool_call|>"}


@dataclass(frozen=True)
class Family:
    pre_tokenizer: str
    quantization: gguf.GGMLQuantizationType


# The keys are both Transformers' model types and GGUF's architectures.
FAMILIES = {
    "granite": Family("refact", Q4),
    "smollm3": Family("smaug-bpe", Q4),
    "llama": Family("smollm", Q8),  # SmolLM2
}


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, family: Family) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    types = {}
    for token in tokenizer["added_tokens"]:
        text = token["content"]
        ids[text] = token["id"]
        hidden = token["special"] and text not in VISIBLE_TOKENS
        types[text] = gguf.TokenType.CONTROL if hidden else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=lambda text: ids[text])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(text, gguf.TokenType.NORMAL) for text in tokens])
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer)


def interleave(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """Reorder rows for RoPE: llama.cpp rotates neighbours, Transformers a head's halves."""
    order = np.arange(len(weight)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return weight[order.ravel()]


def read_weights(folder: Path, config: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each tensor under its GGUF name. All three families have Llama's layout."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, framework="numpy") as checkpoint:
            for key in checkpoint.keys():  # noqa: SIM118  # It is not a dict.
                name = names.get_name(key, try_suffixes=[".weight"])
                if name is None:
                    raise SystemExit(f"{key} is not a tensor of a Llama model")
                weight = checkpoint.get_tensor(key)
                if ".attn_q." in name:
                    weight = interleave(weight, config["num_attention_heads"])
                elif ".attn_k." in name:
                    weight = interleave(weight, config["num_key_value_heads"])
                yield name, weight


def quantize(weight: NDArray[Any], kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    """Quantize in slices, so that no float32 copy of the whole tensor is made."""
    slices = [weight[row : row + 256] for row in range(0, len(weight), 256)]
    with ThreadPoolExecutor(2) as pool:
        return np.concatenate(list(pool.map(lambda rows: gguf.quantize(rows.astype(np.float32), kind), slices)))


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], family: Family) -> None:
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{family.quantization.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for name, weight in read_weights(folder, config):
        if weight.ndim == 1:  # llama.cpp wants the norms in float32.
            writer.add_tensor(name, weight.astype(np.float32))
            continue
        # The embeddings are also the output layer, where rounding costs most.
        kind = Q8 if name == "token_embd.weight" else family.quantization
        writer.add_tensor(name, quantize(weight, kind), raw_dtype=kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    config = json.loads((args.folder / "config.json").read_bytes())
    family = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(args.output, config["model_type"])
    add_shape(writer, config)
    add_tokenizer(writer, args.folder, family)
    add_weights(writer, args.folder, config, family)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
