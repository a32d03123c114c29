// This program is the stoat command with scenarios of your own in it. Try `go run . list` and `go run . run`.
// To run stoat's scenarios beside yours, also import _ "github.com/stoat-harness/stoat/scenarios".
package main

import "github.com/stoat-harness/stoat/harness/cli"

func main() { cli.Main() }
