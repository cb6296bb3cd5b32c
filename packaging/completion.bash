# Completion for bash. The commands and their flags come from the program's own help.
_trestle() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  if [ "$COMP_CWORD" = 1 ]; then
    choices="--help --version $("$1" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2> /dev/null |
      sed -n 's/^ \+\(-[a-z], \+\)\?\(--\?[a-z][a-z0-9_-]*\).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _trestle trestle
