#!/usr/bin/env bash
# shellcheck source=examples/demo/modules/lib/demo-lib.sh
source demo-lib.sh

mkdir -p "$served"
title=$(field title)
page=$(<index.html)
printf '%s\n' "${page//@TITLE@/$title}" >"$served/index.html"
