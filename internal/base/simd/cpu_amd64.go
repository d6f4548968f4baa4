//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// useAVX2 says whether the assembly may run. Intel and AMD have had all three since 2015.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasFMA
