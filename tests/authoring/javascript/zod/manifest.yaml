name: shop
description: Tools whose schemas come from zod.
