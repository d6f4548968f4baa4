package env

// A Retainer is a File that can stay readable without a descriptor.
type Retainer interface {
	// Retain implements the package's function Retain for this file.
	Retain() File
}

// Retain takes ownership of a file that is open for reading and will stay open for long, among many
// others. Like any open file, the result stays readable if the file is removed. If the process is
// short of file descriptors, the result is a memory mapping that needs none, where the system
// allows. The file must no longer grow.
func Retain(file File) File {
	if retainer, ok := file.(Retainer); ok {
		return retainer.Retain()
	}
	return file
}
