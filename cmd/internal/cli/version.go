package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// Format is the version of the file format that the commands write.
const Format = 1

func addVersion(root *cobra.Command) {
	build, _ := debug.ReadBuildInfo()
	root.Version = fmt.Sprintf("%s, format %d", versionOf(build), Format)
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version, and that of the file format") // cobra's own would take -v too
}

// versionOf names the source that a program was built from, as far as build, which may be
// nil, tells.
func versionOf(build *debug.BuildInfo) string {
	const unknown = "(version unknown)"
	if build == nil || build.Main.Replace != nil {
		return unknown
	}
	settings := map[string]string{}
	for _, s := range build.Settings {
		settings[s.Key] = s.Value
	}
	version := build.Main.Version
	commit := fmt.Sprintf("%.12s", settings["vcs.revision"])
	released := strings.HasPrefix(version, "v")
	switch {
	case commit == "" && released:
		return version
	case commit == "":
		return unknown
	case settings["vcs.modified"] == "true":
		return "(commit " + commit + ", modified)"
	case released && !strings.Contains(version, commit): // a tag, and no version made up of the commit
		return version + " (commit " + commit + ")"
	}
	return "(commit " + commit + ")"
}
