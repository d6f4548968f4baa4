package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/keycodec"
)

// ChoiceFlag adds a flag that takes one of a few words, and sets target to what that stands for.
func ChoiceFlag[T any](cmd *cobra.Command, target *T, name string, choices map[string]T, usage string) {
	all := slices.Sorted(maps.Keys(choices))
	list := strings.Join(all, ", ")
	cmd.Flags().Func(name, usage+": "+list, func(word string) error {
		value, ok := choices[strings.ToLower(word)]
		if !ok {
			return fmt.Errorf("it must be one of %s", list)
		}
		*target = value
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(all, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// MemoryFlag adds --memory, which is given in MiB, and sets bytes to it or to its default.
func MemoryFlag(cmd *cobra.Command, bytes *int64, usage string) {
	const (
		minMiB     = 4
		defaultMiB = 256
		maxMiB     = 256 << 10
	)
	*bytes = defaultMiB << 20
	cmd.Flags().Func("memory", usage+", in `MiB`", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < minMiB || n > maxMiB {
			return fmt.Errorf("it must be a number of MiB from %d to %d", minMiB, maxMiB)
		}
		*bytes = n << 20
		return nil
	})
	cmd.Flags().Lookup("memory").DefValue = strconv.Itoa(defaultMiB)
}

// TokenFlags adds --from and --to, which set the two ends of tokens. They are decimal: an
// integer flag would read 010 as eight.
func TokenFlags(cmd *cobra.Command, tokens *keycodec.TokenRange) {
	add := func(name string, end *keycodec.Token, usage string) {
		cmd.Flags().Func(name, usage, func(text string) error {
			n, err := strconv.ParseInt(text, 10, 64)
			*end = keycodec.Token(n)
			if err != nil {
				return fmt.Errorf("a token is a whole number from %d to %d", keycodec.MinToken, keycodec.MaxToken)
			}
			return nil
		})
	}
	add("from", &tokens.From, "only the tokens after `TOKEN`")
	add("to", &tokens.To, "only the tokens through `TOKEN`; around the ring if it is below --from")
}

// KeyHelp says how a flag takes a key.
const KeyHelp = `The values of a KEY of several columns are joined by colons; write \: for a colon in one.`
