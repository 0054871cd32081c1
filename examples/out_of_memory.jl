# Feature maps of 64 images, and a loss with its transpose on the wrong side.
function loss(images)
    edges = abs.(images .- 0.5f0)
    pooled = edges[1:2:end, 1:2:end, :, :]
    errors = vec(edges .- images)
    squares = errors * errors'
    return sum(squares) + sum(pooled)
end

images = rand(Float32, 224, 224, 3, 64)
println(loss(images))
