// Command mothership is described in README.md beside this file.
package main

import "mothership/internal/tool/mothership"

func main() { mothership.Main() }
