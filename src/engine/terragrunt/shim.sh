#!/usr/bin/env bash
# Terragrunt runs this script in place of the engine. shim.rs says why.

engine=$PLANGATE_ENGINE setup=$PLANGATE_SETUP
unset PLANGATE_ENGINE PLANGATE_SETUP

words=() variables=() is_for_the_unit=
for word in "$@"; do
  if [ "$word" = -plangate-unit ]; then is_for_the_unit=yes; else words+=("$word"); fi
done

if [ -n "$is_for_the_unit" ]; then
  unset TF_WORKSPACE
  eval "$setup"
  exec env "${variables[@]}" "$engine" "${words[@]}"
elif [ "$1" = output ]; then
  record=$(mktemp "${0%/*}/outputs/XXXXXXXX") || exit
  "$engine" "$@" >"$record" || exit
  if [ -d "${0%/*}/states" ]; then
    "$engine" state pull >"${0%/*}/states/${record##*/}" 2>/dev/null
  fi
  exec cat "$record"
else
  exec "$engine" "$@"
fi
