const std = @import("std");
const skillhost = @import("skillhost.zig");

pub fn main(init: std.process.Init) !u8 {
    return skillhost.run(init, greet);
}

fn greet(host: *skillhost.Host, arguments: []const u8) ![]const u8 {
    const params = try host.decode(struct { name: []const u8 }, arguments);
    const name = std.mem.trim(u8, params.name, " ");
    if (name.len == 0) return host.fail("Tell me whom to greet.");
    return host.encode(.{
        .greeting = try host.arena.print("Hello, {s}!", .{name}),
        .visitor = try host.update(u64, .skill, "visits", increment),
    });
}

fn increment(old: ?u64) u64 {
    return (old orelse 0) + 1;
}
