export const portabilityOperations = {};
