# test-llama needs micromamba, and downloads 270 MB for SmolLM2-135M-Instruct. That model is too small
# to write a patch, so the run ends as no-patch and shows only that we can talk to a real server.

# The model and its server are kept here, so only a first run downloads them.
LLAMA_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/code-researcher/llama

.PHONY: test-llama

test-llama: build $(LLAMA_DIR)/model.gguf $(LLAMA_DIR)/server ## Run the demo through each API of a real llama.cpp server, with a tiny model
	testdata/llama/run bin/code-researcher "$(LLAMA_DIR)/server/bin/llama-server" "$(LLAMA_DIR)/model.gguf"

$(LLAMA_DIR)/server:
	micromamba create -q -y -p "$@" -c conda-forge 'llama.cpp=*=cpu*'

$(LLAMA_DIR)/model.gguf:
	@scripts/install-packages curl python3-venv
	python3 -m venv "$(@D)/python"
	"$(@D)/python/bin/pip" -q install gguf==0.19.0 huggingface_hub==2.8.0 safetensors==0.8.0
	"$(@D)/python/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$(@D)/checkpoint" \
		config.json tokenizer.json tokenizer_config.json model.safetensors
	"$(@D)/python/bin/python" testdata/llama/to_gguf.py "$(@D)/checkpoint" "$@.part"
	mv "$@.part" "$@"
