# shellcheck shell=bash
printf '\357\273\277frame\r\n3\r\n10 - 12 # beam dump\r\n1.4e+01\n' >column
printf '[3, 10-12; "7"]' >row
