package main

import (
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/internal/base/env"
)

// resolvePaths makes the commands' paths safe to clean and join, before they run.
func resolvePaths(commands ...*cobra.Command) {
	for _, command := range commands {
		command.PreRun = func(cmd *cobra.Command, args []string) {
			if cmd.Name() == "explain" {
				args = args[:1] // the rest are a table and a key
			}
			for i, path := range args {
				args[i] = resolvePath(path)
			}
		}
	}
}

// resolvePath is env.Resolve, but leaves a path that leads nowhere for its reader to report.
func resolvePath(path string) string {
	resolved, err := env.Resolve(path)
	if err != nil {
		return path
	}
	return resolved
}
