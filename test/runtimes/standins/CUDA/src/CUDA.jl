# Stands in for CUDA.jl: the names and fields through which an array reaches its memory, the counters, and the error.
module CUDA

mutable struct AllocStats
    alloc_bytes::Int
    free_bytes::Int
end
const alloc_stats = AllocStats(0, 0)
const CAPACITY = 64 * 2^20

struct DeviceMemory
    bytesize::Int
end
mutable struct Managed
    mem::DeviceMemory
end
mutable struct DataRef
    obj::Managed
    freed::Bool
end
mutable struct CuArray
    data::DataRef
end

struct OutOfGPUMemoryError <: Exception
    sz::Int
end
Base.showerror(io::IO, error::OutOfGPUMemoryError) =
    print(io, "Out of GPU memory trying to allocate ", Base.format_bytes(error.sz))

function unsafe_free!(array::CuArray)
    array.data.freed || (alloc_stats.free_bytes += array.data.obj.mem.bytesize)
    array.data.freed = true
end

function zeros(count::Int)
    bytes = 4count
    alloc_stats.alloc_bytes - alloc_stats.free_bytes + bytes > CAPACITY && throw(OutOfGPUMemoryError(bytes))
    alloc_stats.alloc_bytes += bytes
    finalizer(unsafe_free!, CuArray(DataRef(Managed(DeviceMemory(bytes)), false)))
end

end
