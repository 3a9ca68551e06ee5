#!/usr/bin/env bash
# Runs a command against a model that ollama serves. See docs/local-model.md.
# Keep to bash 3.2, which is what macOS ships.
set -euo pipefail

granite=ibm-granite/granite-3.3-2b-instruct
smollm3=HuggingFaceTB/SmolLM3-3B
smollm2=HuggingFaceTB/SmolLM2-1.7B-Instruct
default_model=$granite
ollama_version=0.24 # The version that the templates are tested with.
startup_seconds=180
reply_tokens=1024

support=$(dirname "${BASH_SOURCE[0]}")/local-model
cache=${XDG_CACHE_HOME:-$HOME/.cache}/agentchat
model=${AGENTCHAT_LOCAL_MODEL:-$default_model}
context=${AGENTCHAT_LOCAL_CONTEXT:-16384}
lock=$cache/setup.lock
child_pid_file=$cache/child-$$.pid
modelfile=$cache/Modelfile-$$
log=$cache/server-$$.log
server_pid=

say() { printf 'local-model: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Runs a command in the foreground, where it keeps the terminal and Ctrl-C,
# and notes its id so that cleanup can end it.
run() {
  local status=0
  sh -c 'echo $$ >"$1"; shift; exec "$@"' local-model "$child_pid_file" "$@" || status=$?
  rm -f "$child_pid_file"
  return "$status"
}

# Asks a process to end, and forces it after five seconds.
stop() {
  local tries=50
  kill "$1" || return 0
  while kill -0 "$1"; do
    ((tries-- > 0)) || { kill -KILL "$1"; return; }
    sleep 0.1
  done
} 2>/dev/null

cleanup() {
  set +e
  trap '' INT TERM HUP
  [[ -s $child_pid_file ]] && stop "$(<"$child_pid_file")"
  if [[ $server_pid ]]; then
    stop "$server_pid"
    # A server that had to be forced leaves the model's process behind, in its group.
    kill -KILL -- "-$server_pid" 2>/dev/null
  fi
  [[ -f $log ]] && mv -f "$log" "$cache/server.log"
  rm -f "$child_pid_file" "$modelfile"
  release_lock
}

# Two runs that resumed the same download would corrupt it.
take_lock() {
  local owner
  until ln -s $$ "$lock" 2>/dev/null; do
    owner=$(readlink "$lock") || die "cannot create $lock"
    if kill -0 "$owner" 2>/dev/null; then
      say "waiting for process $owner, which holds $lock"
      while [[ $(readlink "$lock") == "$owner" ]] && kill -0 "$owner" 2>/dev/null; do sleep 1; done
    else
      rm -f "$lock"
    fi
  done
}

release_lock() {
  [[ $(readlink "$lock") != "$$" ]] || rm -f "$lock"
}

# Sets ollama to the program, installing one if need be.
find_program() {
  local prefix=$cache/ollama spec="ollama>=$ollama_version" manager
  ollama=$(command -v ollama) && return
  ollama=$prefix/bin/ollama
  [[ -f $prefix/.complete ]] && return

  # On Linux the solver may otherwise pick a build with gigabytes of CUDA.
  [[ $(uname) == Darwin ]] || spec="ollama[version='>=$ollama_version',build='cpu*']"
  for manager in micromamba mamba conda; do
    have "$manager" || continue
    say "installing ollama from conda-forge into $prefix"
    rm -rf "$prefix"
    run "$manager" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$spec" ||
      die "$manager could not install ollama; install it from ollama.com and run this again"
    touch "$prefix/.complete"
    return
  done

  have brew || die "ollama is missing; install it, or micromamba or Homebrew, and run this again"
  say "installing ollama with Homebrew"
  run brew install ollama || die "Homebrew could not install ollama; install it from ollama.com and run this again"
  ollama=$(brew --prefix)/bin/ollama
}

# Fetches owner/repo/file into the cache. The file gets its name only once it is whole.
download() {
  local target=$cache/models/$1 file=${1#*/*/}
  [[ -f $target ]] && return
  say "downloading $1"
  run curl --fail --location --progress-bar --create-dirs --continue-at - \
    --connect-timeout 15 --speed-limit 1024 --speed-time 60 \
    --output "$target.part" "https://huggingface.co/${1%"/$file"}/resolve/main/$file" &&
    mv "$target.part" "$target"
}

# convert QUANTIZATION DOWNLOAD_SIZE WEIGHTS... sets source to the model as a GGUF file, made on first use.
convert() {
  local folder=$cache/models/$model size=$2 file
  local venv=$folder/venv
  source=$folder-$1.gguf
  shift 2
  [[ -f $source ]] && return

  say "preparing $model (a $size download, converted once)"
  if ! run python3 -m venv --clear "$venv" ||
    ! run "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$support/requirements.txt"; then
    die "cannot install the converter; it needs Python 3.10 or later with venv and pip"
  fi
  for file in config.json tokenizer.json tokenizer_config.json "$@"; do
    download "$model/$file" ||
      die "cannot download $model; run this again to resume, or name another in AGENTCHAT_LOCAL_MODEL"
  done
  say "converting to GGUF, which takes a few minutes"
  run "$venv/bin/python" "$support/convert.py" "$folder" "$source.part" || die "cannot convert $folder"
  mv "$source.part" "$source"
  rm -rf "$folder"
}

header_has() { LC_ALL=C grep -aqF "$1" < <(head -c 16777216 "$source"); }

# Sets template for a GGUF file. ollama cannot run the Jinja one inside, but its markers tell the format.
choose_template() {
  if header_has '<|start_of_role|>'; then
    template=granite
  elif header_has '<|im_start|>' && header_has enable_thinking; then
    template=smollm3
  elif header_has '<|im_start|>'; then
    template=chatml
  else
    say "ollama will guess this file's chat format; if replies are poor, use the model's name in ollama instead"
  fi
}

# Sets source to a GGUF file's absolute path or an ollama model's name, and template if ollama needs ours.
find_model() {
  local hub_file='^([[:alnum:]_][[:alnum:]_.-]*/){2,}[[:alnum:]_.-]+\.gguf$'
  local ollama_name='^[[:alnum:]_][[:alnum:]_./:-]*$'
  local shards=(model-00001-of-00002.safetensors model-00002-of-00002.safetensors)
  template=
  if [[ $model == "$granite" ]]; then
    convert Q4_0 "5.1 GB" "${shards[@]}"
    template=granite
  elif [[ $model == "$smollm3" ]]; then
    convert Q4_0 "6.2 GB" "${shards[@]}"
    template=smollm3
  elif [[ $model == "$smollm2" ]]; then
    convert Q8_0 "3.4 GB" model.safetensors
    template=chatml
  elif [[ -f $model ]]; then
    source=$model
    [[ $source == /* ]] || source=$PWD/$model
    choose_template
  elif [[ $model =~ $hub_file ]]; then
    download "$model" || die "cannot download $model; check AGENTCHAT_LOCAL_MODEL and the network"
    source=$cache/models/$model
    choose_template
  elif [[ $model != *.gguf && $model =~ $ollama_name ]]; then
    source=$model
  else
    die "AGENTCHAT_LOCAL_MODEL is not an existing file, owner/repo/file.gguf or an ollama model's name: $model"
  fi
}

is_ready() {
  curl --fail --silent --noproxy '*' --max-time 2 --output /dev/null "$url/api/version"
}

# Sets url to where ollama's own commands would look for a server, and fails if none is there.
find_server() {
  url=${OLLAMA_HOST:-127.0.0.1}
  url=${url%/}
  [[ $url != :* ]] || url=127.0.0.1$url
  [[ $url == *://* || $url =~ :[0-9]+$ ]] || url=$url:11434
  [[ $url == *://* ]] || url=http://$url
  url=${url/0.0.0.0:/127.0.0.1:}
  is_ready
}

server_failed() {
  tail -n 20 "$log" >&2
  die "ollama $1 (version $ollama_version or later is expected); the whole log is $cache/server.log"
}

# Sets server_pid and url.
start_server() {
  local deadline=$((SECONDS + startup_seconds)) home=$HOME address
  # The user's own ollama keeps its models. Ours writes nothing outside the cache.
  [[ $ollama != "$cache"/* ]] || home=$cache/ollama-home
  # On a CPU, flash attention makes a step with a long prompt take over half as long again.
  if [[ $ollama == "$cache"/* && $(uname) == Linux ]]; then
    export OLLAMA_FLASH_ATTENTION=${OLLAMA_FLASH_ATTENTION:-0}
  fi
  mkdir -p "$home"
  : >"$log"
  # Job control gives the server its own process group, out of reach of Ctrl-C.
  # Pruning would delete the files that another server is still writing.
  set -m
  HOME=$home OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 OLLAMA_NOPRUNE=1 OLLAMA_KEEP_ALIVE=-1 \
    OLLAMA_MAX_LOADED_MODELS=1 OLLAMA_NUM_PARALLEL=1 OLLAMA_CONTEXT_LENGTH=$context \
    "$ollama" serve </dev/null >>"$log" 2>&1 &
  server_pid=$!
  set +m
  disown

  # Port 0 lets the system pick a free port, which only the log tells.
  while true; do
    address=$(grep -Eo -m 1 'Listening on 127\.0\.0\.1:[0-9]+' "$log") || true
    url=http://${address##* }
    [[ $address ]] && is_ready && return
    kill -0 "$server_pid" 2>/dev/null || { server_pid=; server_failed "exited while starting"; }
    ((SECONDS < deadline)) || server_failed "was not ready after $startup_seconds s"
    sleep 0.2
  done
}

client() { run env OLLAMA_HOST="$url" "$ollama" "$@"; }
has_model() { client show "$1" >/dev/null 2>&1; }

print_modelfile() {
  echo "FROM \"$source\""
  echo "PARAMETER num_ctx $context"
  echo "PARAMETER num_predict $reply_tokens"
  # A penalty would push the model away from copying a path or a file's text exactly.
  echo "PARAMETER repeat_penalty 1"
  if [[ $template ]]; then
    printf 'TEMPLATE """'
    cat "$support/$template.tmpl"
    echo '"""'
  fi
}

# Describes the weights as they are now, so that replaced ones are imported again.
print_weights() {
  if [[ $source == /* ]]; then
    ls -lLi "$source"
  else
    client show --modelfile "$source" | grep '^FROM'
  fi
}

# Sets model_name to a model in ollama with our settings, which a request to its OpenAI endpoint cannot carry.
import_model() {
  local name checksum output
  if [[ $source != /* ]] && ! has_model "$source"; then
    client pull "$source" || die "ollama cannot download $source; check AGENTCHAT_LOCAL_MODEL and the network"
  fi
  print_modelfile >"$modelfile"
  name=$(printf %s "$(basename "$source" .gguf)" | LC_ALL=C tr -c '[:alnum:].' - | cut -c 1-60)
  checksum=$(print_weights | cat - "$modelfile" | cksum)
  model_name=agentchat-$name:${checksum%% *}
  has_model "$model_name" && return
  say "adding $model_name to ollama"
  output=$(client create "$model_name" --file "$modelfile" 2>&1) ||
    die "ollama cannot import $source: ${output##*Error: }"
}

# Loads the model now, so that a failure shows before the first question.
load_model() {
  local reply
  say "loading $model_name (waiting up to $startup_seconds s)"
  reply=$(run curl --silent --show-error --noproxy '*' --max-time "$startup_seconds" \
    --data "{\"model\": \"$model_name\"}" "$url/api/generate" 2>&1) || true
  [[ $reply == *'"done":true'* ]] || die "ollama cannot load $model: $reply"
}

if [[ $# -eq 0 || $1 == -* ]]; then
  say "usage: $0 COMMAND [ARG...] (see docs/local-model.md)"
  exit 2
fi
have "$1" || { say "command not found: $1"; exit 127; }
have curl || die "curl is missing; install it and run this again"
[[ $context =~ ^[1-9][0-9]*$ ]] || die "AGENTCHAT_LOCAL_CONTEXT must be a positive number of tokens: $context"
mkdir -p "$cache"

# TERM and HUP stay untrapped: bash would put their traps off until COMMAND
# ends, whereas it runs the EXIT trap at once.
trap cleanup EXIT
trap 'exit 130' INT
take_lock
find_program >&2
find_model >&2
if find_server; then
  say "using the ollama that is running at $url"
else
  start_server
fi
import_model >&2
release_lock
load_model

# From here Ctrl-C is COMMAND's. An empty trap would make COMMAND ignore it too.
trap : INT
export OPENAI_BASE_URL=$url/v1 OPENAI_MODEL=$model_name OPENAI_API_KEY=
run "$@"
