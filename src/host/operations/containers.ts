export const containerOperations = {};
